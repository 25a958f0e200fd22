/* A first-fit allocator. The heap is a row of blocks, each a header and then its bytes. The header
   holds their number and whether they are in use; one that is zero ends the row. */

#include <stdlib.h>

#define HEAP_BYTES 1024
#define IN_USE 0x8000u
#define MOST_BLOCKS (HEAP_BYTES / 3)

typedef unsigned Header;

static unsigned char heap[HEAP_BYTES + sizeof(Header)];

/* The row has at most so many blocks. Counting them lets the bounds follow a search of it. */
static unsigned most_blocks;

#define HEADER(block) (*(Header *)(block))

/* An interrupt must not find the row half changed. */
#ifdef __HANDLER_USES_HEAP
#define EXCLUSIVE __critical
#else
#define EXCLUSIVE
#endif

void *malloc(size_t size) EXCLUSIVE
{
    unsigned char *block = heap, *next = heap;
    unsigned left;

    if (size == 0 || size > HEAP_BYTES)
        return NULL;
    if (!most_blocks) {
        HEADER(heap) = HEAP_BYTES - sizeof(Header);
        most_blocks = 1;
    }
#pragma loopbound min 0 max MOST_BLOCKS
    for (left = most_blocks; left; left--) {
        Header header = HEADER(next);
        if (!header)
            break;
        next += sizeof(Header) + (header & ~IN_USE);
        if (header & IN_USE) {
            block = next;
            continue;
        }
        /* Free neighbours are joined here, which leaves `free` next to nothing to do. */
        header = next - block - sizeof(Header);
        if (header > size + sizeof(Header)) {
            HEADER(block + sizeof(Header) + size) = header - size - sizeof(Header);
            header = size;
            if (most_blocks < MOST_BLOCKS)
                most_blocks++;
        }
        if (header >= size) {
            HEADER(block) = header | IN_USE;
            return block + sizeof(Header);
        }
        HEADER(block) = header;
    }
    return NULL;
}

void free(void *bytes) EXCLUSIVE
{
    if (bytes)
        ((Header *)bytes)[-1] &= ~IN_USE;
}

void *calloc(size_t count, size_t size)
{
    unsigned long total = (unsigned long)count * size;
    unsigned char *bytes = total == (size_t)total ? malloc(total) : NULL;
    if (bytes) {
        for (size = total; size;)
            bytes[--size] = 0;
    }
    return bytes;
}

void *realloc(void *old, size_t size)
{
    unsigned char *bytes;
    size_t kept;

    if (!old)
        return malloc(size);
    kept = ((Header *)old)[-1] & ~IN_USE;
    if (size <= kept)
        return old;
    bytes = malloc(size);
    if (bytes) {
        while (kept--)
            bytes[kept] = ((unsigned char *)old)[kept];
        free(old);
    }
    return bytes;
}
