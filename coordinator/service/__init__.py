"""The service: pools that last, over HTTP. The server only stores and routes; worker processes do the jobs."""
