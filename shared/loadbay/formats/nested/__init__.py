"""What JSON, XML and EDI share."""
