/* Built into a library of 3 KB, which is the seed of fuzz-elf.c. */

int plain(int number);
int cpp(int number) __asm__("_ZN5index7Builder7rebuildIiEEvRKT_");
int rust(int number) __asm__("_RNvNtCs1234_4shop4cart5total");

int plain(int number) {
    return number + 1;
}

int cpp(int number) {
    return number + 2;
}

int rust(int number) {
    return number + 3;
}
