"""What a user asks for: resolve, reduce, implies, query, agenda and vote."""
