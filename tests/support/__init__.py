"""Graphs, dense references and fixtures that the tests share."""
