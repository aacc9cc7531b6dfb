package redis

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"drawbridge/internal/hub/offering"
)

const commands = "GET SET DEL MGET MSET EXISTS KEYS TTL TYPE EXPIRE PEXPIRE EXPIREAT PERSIST INCR DECR INCRBY DECRBY INCRBYFLOAT " +
	"ZADD ZREM ZSCORE ZRANK ZRANGE ZREVRANGE ZRANGEBYSCORE ZCARD ZCOUNT ZINCRBY"

const (
	maxRequest = 1 << 20
	maxReply   = 8 << 20
	maxArgs    = 10_000
	maxKey     = 1024
	maxPattern = 256
	maxKeys    = 10_000
)

// A command is one that tenants may run, with at least one argument.
type command struct {
	name string
	args []string
}

func parse(body []byte) (command, error) {
	var sent struct {
		Command string            `json:"command"`
		Args    []json.RawMessage `json:"args"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &sent); err != nil || sent.Command == "" {
		return command{}, offering.Invalid(`the body is not a command in JSON; send one like {"command": "GET", "args": ["greeting"]}`)
	}
	if err := offering.CheckText(body); err != nil {
		return command{}, offering.Invalid("%v", err)
	}
	c := command{name: strings.ToUpper(sent.Command)}
	switch {
	case !slices.Contains(strings.Fields(commands), c.name):
		return command{}, offering.Refuse(http.StatusBadRequest, "command_not_allowed", "%.40q is not offered; use one of %s", sent.Command, commands)
	case len(sent.Args) == 0 || len(sent.Args) > maxArgs:
		return command{}, offering.Invalid("%s has %d arguments; give it from 1 to %d in args", c.name, len(sent.Args), maxArgs)
	}
	for i, raw := range sent.Args {
		arg := string(raw) // a number keeps its digits
		if number := raw[0] == '-' || (raw[0] >= '0' && raw[0] <= '9'); !number &&
			(raw[0] != '"' || json.Unmarshal(raw, &arg) != nil) {
			return command{}, offering.Invalid("args[%d] is neither a string nor a number; encode it as a string", i)
		}
		if c.isKey(i) && len(arg) > maxKey {
			return command{}, offering.Invalid("the key in args[%d] is longer than %d bytes; use a shorter one", i, maxKey)
		}
		c.args = append(c.args, arg)
	}
	if c.name == "KEYS" && (len(c.args) != 1 || len(c.args[0]) > maxPattern) {
		return command{}, offering.Invalid(`KEYS takes one pattern of at most %d bytes; give one like "user:*"`, maxPattern)
	}
	return c, nil
}

func (c command) isKey(i int) bool {
	switch c.name {
	case "DEL", "MGET", "EXISTS":
		return true
	case "MSET":
		return i%2 == 0
	}
	return i == 0
}

// within returns the arguments with prefix before each key.
func (c command) within(prefix string) []any {
	args := make([]any, len(c.args))
	for i, arg := range c.args {
		if c.isKey(i) {
			arg = prefix + arg
		}
		args[i] = arg
	}
	return args
}
