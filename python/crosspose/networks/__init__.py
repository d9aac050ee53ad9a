"""Networks' files, with their sources, hashes and licences, and the runtimes that run them."""
