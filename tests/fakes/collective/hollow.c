/* A library with the right name and none of the functions. */
const char fake_collective_is_hollow = 1;
