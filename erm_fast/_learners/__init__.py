"""One hypothesis class a module or folder: its learner, and the fit that it returns."""
