/* Text on the serial port, for all the programs. It is the twin of console.rs. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define TOO_LONG 0xff
#define NOT_HEX 0xff

uint8_t read(void)
{
    int input = getchar();
    if (input < 0)
        exit(1);
    return input;
}

/* Reads decimal digits, and the byte that ends them. */
uint16_t read_number(void)
{
    uint16_t number = 0;
    uint8_t digit;
    while ((digit = read()) >= '0' && digit <= '9')
        number = number * 10 + (digit - '0');
    return number;
}

/* Reads up to a line feed, and gives the length or TOO_LONG. */
uint8_t read_line(uint8_t *buffer, uint8_t size)
{
    uint8_t length = 0, byte;
    bool fits = true;
    while ((byte = read()) != '\n') {
        if (length < size)
            buffer[length++] = byte;
        else
            fits = false;
    }
    return fits ? length : TOO_LONG;
}

void print(const char *text)
{
    while (*text)
        putchar(*text++);
}

void print_number(uint16_t number)
{
    uint8_t digits[5], count = 0;
    do {
        digits[count++] = '0' + number % 10;
        number /= 10;
    } while (number);
    while (count)
        putchar(digits[--count]);
}

/* The digit for the low four bits. */
uint8_t hex_digit(uint8_t bits)
{
    return "0123456789ABCDEF"[bits & 0x0f];
}

void print_hex(uint8_t byte)
{
    putchar(hex_digit(byte >> 4));
    putchar(hex_digit(byte));
}

uint8_t hex_value(uint8_t digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    if (digit >= 'A' && digit <= 'F')
        return digit - 'A' + 10;
    return NOT_HEX;
}
