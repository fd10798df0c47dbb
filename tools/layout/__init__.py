"""Views of matrix layouts."""
