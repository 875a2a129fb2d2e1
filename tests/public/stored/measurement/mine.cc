// Stands for a kernel of the user's own.
