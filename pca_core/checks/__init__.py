"""The tests behind the warnings that come with a fit."""
