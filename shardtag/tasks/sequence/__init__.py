"""The sequence model, on which every component that labels tokens or characters is built."""
