"""What the formats made of lines share."""
