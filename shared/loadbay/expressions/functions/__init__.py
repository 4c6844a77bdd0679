"""Every operator and function of the language, each defined once: its types and its columns."""
