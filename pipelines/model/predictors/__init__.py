"""Ways of answering for new items from a gallery. Every distance, learned or not, gets the same one."""
