main: main.c scale.a score.a
	$(CC) $^ -lm -o $@

scale.a: EDDYCFLAGS = --bind gain=2

%.a: %.onnxtxt Makefile
	eddyc compile $< -o $@ --name $* --depfile $*.d $(EDDYCFLAGS)

-include scale.d score.d
