"""What instructions are: syntax, encodings, code objects, semantics and matrix layouts."""
