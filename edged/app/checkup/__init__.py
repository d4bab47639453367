"""What is wrong with an installation, as plain data for the command line and the web page."""
