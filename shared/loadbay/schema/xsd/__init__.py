"""The XSDs of a codec, as record types.

The model is ours because importing xmlschema and building its meta-schema costs 0.4 s of CPU,
which would take `loadbay lint` past a second.
"""
