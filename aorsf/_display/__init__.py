"""Printed and HTML summaries."""
