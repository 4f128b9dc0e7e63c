/* Where things live. Every result is absolute and the caller's; the directory may not exist. */
#pragma once

char *dirs_home(void);   /* $HOME, else the account's */
char *dirs_state(void);  /* $HOLDFAST_STATE_DIR, else $XDG_STATE_HOME/holdfast */
char *dirs_config(void); /* $XDG_CONFIG_HOME/holdfast */

/* Holdfast's own files, found from the place of the running code, so the build tree, any install
 * prefix and the shared library work alike. */
char *dirs_program(const char *name); /* "full" gives holdfast-full; NULL gives holdfast itself */
char *dirs_data(const char *name);    /* "themes" gives share/holdfast/themes */
