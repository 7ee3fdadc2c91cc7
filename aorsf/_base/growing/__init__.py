"""Set the grower up, and run it on threads or an executor."""
