"""Raw writes. Each goes to the component that claims it, and so meets that component's rules."""
