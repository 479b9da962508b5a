# Targets: all, demo, test, bench, lint, format, install, uninstall, clean.
# `make SANITIZE=1` builds build/sanitize/catalogfs with ASan and UBSan.

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CCACHE := $(shell command -v ccache)
JOBS := $(shell nproc)

# Give these on the command line to narrow test, bench, and lint or format.
TESTS :=
BENCH :=
FILES :=

BUILD := build
ifdef SANITIZE
BUILD := build/sanitize
override CFLAGS += -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

# Looked up on first use, which is after build/installed has brought what is missing.
once = $(eval $1 := $$(shell $2))$($1)
PACKAGES := fuse3 glib-2.0 jansson libcurl libmariadb libpq libmongoc-1.0 libsasl2 openssl sqlite3 libxxhash \
	zlib libzstd snappy
PACKAGE_FLAGS = $(call once,PACKAGE_FLAGS,pkg-config --cflags $(PACKAGES) | sed 's/-I/-isystem /g')
PACKAGE_LIBS = $(call once,PACKAGE_LIBS,pkg-config --libs $(PACKAGES))

SOURCES := $(sort $(wildcard backends/*.c backends/*/*.c fs/*/*.c tools/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
DRIVERS := $(patsubst backends/%/driver.c,%,$(filter backends/%/driver.c,$(SOURCES)))
COMMANDS := $(patsubst tools/cmd_%.c,%,$(filter tools/cmd_%.c,$(SOURCES)))
LISTS := '-DDRIVERS=$(foreach name,$(DRIVERS),X($(name)))' '-DCOMMANDS=$(foreach name,$(COMMANDS),X($(name)))'

LANGUAGE = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DTHREADED -I. $(PACKAGE_FLAGS) $(CPPFLAGS)
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -pthread $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $^ $(PACKAGE_LIBS) -lzookeeper_mt -lbz2 -lm

.PHONY: all units demo test bench lint format install uninstall clean FORCE
.SECONDARY:

all: $(BUILD)/catalogfs
units: $(UNITS)

build/installed: contrib/install-packages
	@contrib/install-packages build
	@mkdir -p build && touch $@

# Each of these changes only when its text does, and then rebuilds what depends on it.
remember = @mkdir -p $(@D) && { echo "$1" | cmp -s - $@ || echo "$1" >$@; }
$(BUILD)/flags: build/installed FORCE
	$(call remember,$(COMPILE))
$(BUILD)/lists: FORCE
	$(call remember,$(LISTS))

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CCACHE) $(COMPILE) $(if $(filter %/lists,$^),$(LISTS)) -MMD -MP -c -o $@ $<

$(BUILD)/fs/core/source.o $(BUILD)/tools/command.o: $(BUILD)/lists

$(BUILD)/libcatalogfs.a: $(filter-out %/main.o,$(OBJECTS))
	@rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/catalogfs: $(BUILD)/tools/main.o $(BUILD)/libcatalogfs.a
	@echo "link $@"
	@$(LINK)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libcatalogfs.a
	@$(LINK)

demo: build/installed
	@$(MAKE) -s -j$(JOBS) all
	@contrib/demo/run

test: build/installed
	@$(MAKE) -s -j$(JOBS) all
	@$(MAKE) -s -j$(JOBS) SANITIZE=1 all units
	@tests/run $(TESTS)

bench: all
	@tests/bench/run $(BENCH)

lint: build/installed
	@contrib/lint $(FILES) -- $(LANGUAGE) $(LISTS)

format:
	@clang-format -i $(or $(FILES),$$(git ls-files -co --exclude-standard '*.c' '*.h'))

install: all
	install -D -m 755 $(BUILD)/catalogfs $(DESTDIR)$(PREFIX)/bin/catalogfs

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/catalogfs

clean:
	rm -rf build

-include $(OBJECTS:.o=.d) $(UNITS:=.d)
