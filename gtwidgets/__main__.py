"""``python -m gtwidgets``, for where the command is not on the PATH."""

from gtwidgets.cli import main

main()
