"""What `make bench` runs. Each module measures one thing and prints what it found."""
