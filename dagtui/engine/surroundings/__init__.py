"""Looking at what surrounds a run: the folder, its git state, and the instructions and skills for it."""
