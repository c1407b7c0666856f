# The library that the command and the viewer share, and the command.
