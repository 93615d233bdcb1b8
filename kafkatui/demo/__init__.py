"""A throwaway real broker, the world that runs on it, and the guided demos."""
