"""Sources, surveys and beams, and what is done to their pixels."""
