"""What every family of methods builds on."""
