"""Importing a Moses system, and exporting a model as one."""
