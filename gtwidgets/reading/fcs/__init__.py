"""The FCS format."""
