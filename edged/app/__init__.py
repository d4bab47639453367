"""The programs that people run: the daemon, its page and the commands."""
