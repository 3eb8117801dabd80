/* A key is a character, or one of these. */
#pragma once

enum {
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_UP = 0x110000, /* beyond Unicode */
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACKSPACE,
	PRESS_BACK_TAB,
	PRESS_HELP,
};
