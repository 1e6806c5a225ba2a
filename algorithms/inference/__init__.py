"""What a sample says about the whole: a mask's accuracy from points, and groups of specimens."""
