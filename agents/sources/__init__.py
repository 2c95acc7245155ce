"""Readers: from the files and objects that people have, to what they say."""
