"""One module for each part of knear that has a speed target."""
