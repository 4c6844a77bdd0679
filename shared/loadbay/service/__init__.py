"""What every service has: settings, health, metrics, logs and a clean stop."""
