"""Complete, fast answers about an unmodified Ray cluster. The SDK is in `rayscope.state`."""
