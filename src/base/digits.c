#include "base/digits.h"

#define TEN(first)                                                                            \
	first "0" first "1" first "2" first "3" first "4" first "5" first "6" first "7" first \
	      "8" first "9"

char *put_digits(char *at, u64 number, unsigned least)
{
	static const char pairs[] = TEN("0") TEN("1") TEN("2") TEN("3") TEN("4") TEN("5") TEN("6")
		TEN("7") TEN("8") TEN("9");
	unsigned count = 1;

	for (u64 bound = 10; count < MOST_DIGITS && number >= bound; bound *= 10)
		count++;
	count = CLAMP(least, count, MOST_DIGITS);

	char *end = at + count;

	for (; count >= 2; count -= 2, number /= 100)
		memcpy(at + count - 2, pairs + number % 100 * 2, 2);
	if (count)
		*at = '0' + number;
	*end = '\0';
	return end;
}
