# SPDX-License-Identifier: GPL-2.0
#
# Prints C for the property test of return values: COUNT functions, each with a random
# type, head and return statement. It is compiled twice, and one copy is injected.

function pick(list,    items, count)
{
	count = split(list, items, "@")
	seed = (seed * 1103 + 12345) % 1048573
	return items[1 + seed % count]
}

function integer(    value)
{
	value = pick("0@1@-1@-EINVAL@-4095@-4096@200@70000@U32_MAX@1LL << 40@'a'@x@-x@x * 999@" \
		"(u8)x@(s8)x@(short)x * x@x > 3@!x@bits.small@bits.wide@bits.flag@next()@" \
		"((int []){ 4, -5 })[x & 1]@sizeof(bits)@min(x, 9)@x ?: -EIO@x++@(next(), -7)@x = -ENOMEM")
	# A constant that does not fit would bring a warning.
	return value ~ /^(-40|200|70000|U32|1LL)/ ? "hide(" value ")" : value
}

function expression(type)
{
	if (type ~ /\*/)
		return pick("0@NULL@(0)@ERR_PTR(-EIO)@ERR_PTR(-x - 1)@x & 1 ? NULL : ERR_PTR(-2)")
	if (type == "bool")
		return pick("x@x & 256@true@bits.small@(void *)(long)x@next()@hide(1LL << 40)")
	return integer()
}

# A statement that cannot be wrapped is marked, since it must then show no value.
function statement(type, value,    form)
{
	form = pick("a@a@a@a@a@b@c@d@e@f@g@h")
	if (form == "b")
		return "AT; return(" value ");"
	if (form == "c")
		return "AT; return\n\t\t" value "\n\t\t;"
	if (form == "d")
		return "if (x < 0) return 0; else { AT; return/* ; */" value "; }"
	if (form == "e")
		return "HIDDEN; GIVE(" value ");"
	if (form == "f")
		return "HIDDEN; return ({ GIVE(" value "); (" type ")0; });"
	if (form == "g")
		return "HIDDEN; return LEAVE(" type ", " value ");"
	return "AT; return " value ";"
}

BEGIN {
	seed = 18
	print "#include \"values.h\"\n"
	for (i = 0; i < COUNT; i++) {
		type = pick("int@int@long@unsigned int@unsigned long@bool@s8@u8@short@u16@char@" \
			"ssize_t@enum sign@void *@const struct bits *@const char *")
		form = statement(type, expression(type))
		printf "static %s %s f%d(int x)\n{\n\t%s\n}\n\n", pick("@noinline@__always_inline"),
			type, i, form
	}
	print "notrace void VALUES(struct outcome *outcome)\n{"
	for (i = 0; i < COUNT; i++)
		printf "\tOBSERVE(outcome + %d, f%d(hide(%d)));\n", i, i, pick("0@1@5@128@256@300")
	print "}"
}
