"""The project's own static checks of its C++."""
