//! What a test depends on besides code with probes.
