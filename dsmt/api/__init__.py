"""The public functions, one for each command. `dsmt` itself re-exports them."""
