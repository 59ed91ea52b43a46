/* The linker discards the first function, whose lines then cover the addresses of the second. */
__attribute__((visibility("hidden"))) void discarded(void);
void kept(void);

void discarded(void)
{
    __asm__ volatile(".skip 0x40000");
}

void kept(void)
{
    __asm__ volatile(".skip 256");
}
