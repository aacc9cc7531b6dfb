package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// MaxLine is the longest message that the server reads. A full plan fits even
// if every byte of it is escaped.
const MaxLine = 16 << 20

// A lineConn carries one JSON-RPC message per line. The SDK's own transport
// ends the session at the first bad line, and drops the replies that are in
// flight when input ends; this one answers the first and waits for the second.
type lineConn struct {
	in       *bufio.Reader
	incoming chan jsonrpc.Message
	ended    chan struct{} // at the end of input
	end      func()
	closed   chan struct{}
	close    func()

	writing sync.Mutex
	out     io.Writer

	mu         sync.Mutex
	unanswered map[jsonrpc.ID]bool // the client's requests; false once cancelled
	asked      map[jsonrpc.ID]bool // ours
	outgoing   int                 // messages being written
	changed    chan struct{}
}

func newLineConn(in io.Reader, out io.Writer) *lineConn {
	c := &lineConn{
		in: bufio.NewReaderSize(in, 64<<10), out: out,
		incoming: make(chan jsonrpc.Message), ended: make(chan struct{}), closed: make(chan struct{}),
		unanswered: map[jsonrpc.ID]bool{}, asked: map[jsonrpc.ID]bool{}, changed: make(chan struct{}, 1),
	}
	c.end = sync.OnceFunc(func() { close(c.ended) })
	c.close = sync.OnceFunc(func() { close(c.closed) })
	return c
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) {
	go c.pump()
	return c, nil
}

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.close()
	return nil
}

func (c *lineConn) pump() {
	defer c.end()
	for {
		line, tooLong, err := c.readLine()
		select {
		case <-c.ended:
			return
		default:
		}
		if msg := c.decode(line, tooLong); msg != nil {
			select {
			case c.incoming <- msg:
			case <-c.closed:
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// ends drops the middle of a long line, which is not where its id is.
func ends(line []byte) []byte {
	const kept = 1024
	if len(line) <= 2*kept {
		return line
	}
	return slices.Concat(line[:kept], line[len(line)-kept:])
}

// readLine returns the next line, or the two ends of one that is too long.
func (c *lineConn) readLine() (line []byte, tooLong bool, err error) {
	for {
		piece, err := c.in.ReadSlice('\n')
		line = append(line, piece...)
		if tooLong || len(line) > MaxLine {
			tooLong = true
			line = ends(line)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), tooLong, err
		}
	}
}

// decode returns the message on a line, or answers the line itself.
func (c *lineConn) decode(line []byte, tooLong bool) jsonrpc.Message {
	if tooLong {
		c.reject(line, jsonrpc.CodeInvalidRequest,
			fmt.Sprintf("the message is over the limit of %d MiB; send less at once", MaxLine>>20))
		return nil
	}
	if len(line) == 0 {
		return nil
	}
	// The SDK's decoder would drop whatever follows the first value.
	if !json.Valid(line) {
		c.reject(nil, jsonrpc.CodeParseError, "the line is not JSON; send one JSON-RPC message per line")
		return nil
	}
	msg, err := jsonrpc.DecodeMessage(line)
	response, _ := msg.(*jsonrpc.Response)
	switch {
	case err != nil || response != nil && response.Result == nil && response.Error == nil:
		c.reject(line, jsonrpc.CodeInvalidRequest,
			"the line is not a JSON-RPC 2.0 message; send one per line, and no batches")
	case !c.track(msg):
		c.reject(nil, jsonrpc.CodeInvalidRequest, "a request with this id is still running; use a new id")
	default:
		return msg
	}
	return nil
}

// outerID finds the id of a message that cannot be parsed, where it comes before
// any nested object or last of all.
var outerID = sync.OnceValue(func() *regexp.Regexp {
	const id = `"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[\w.:-]{0,100}")\s*`
	return regexp.MustCompile(`^\{[^{\[]*?` + id + `[,}]|,\s*` + id + `\}$`)
})

func (c *lineConn) reject(line []byte, code int, message string) {
	id := []byte("null")
	if match := outerID().FindSubmatch(ends(line)); match != nil {
		id = slices.Concat(match[1], match[2])
	}
	_ = c.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, code, message))
}

// track notes a message from the client. It is false for a reused id.
func (c *lineConn) track(msg jsonrpc.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		delete(c.asked, msg.ID)
	case *jsonrpc.Request:
		// A subscription is answered only when the session ends.
		if msg.IsCall() && msg.Method != "subscriptions/listen" {
			if _, running := c.unanswered[msg.ID]; running {
				return false
			}
			c.unanswered[msg.ID] = true
		}
	}
	return true
}

// DropResponse is how the SDK reports a cancelled request, which gets no reply.
func (c *lineConn) DropResponse(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, running := c.unanswered[id]; running {
		c.unanswered[id] = false
	}
}

func (c *lineConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	ended, changed := c.ended, chan struct{}(nil)
	for {
		select {
		case msg := <-c.incoming:
			return msg, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.closed:
			return nil, io.EOF
		case <-ended:
			ended, changed = nil, c.changed
		case <-changed:
		}
		if msg, err := c.drain(); msg != nil || err != nil {
			return msg, err
		}
	}
}

// drain, after the end of input, fails each question that the client can no
// longer answer, and reports the end once every request has had its reply.
func (c *lineConn) drain() (jsonrpc.Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.asked {
		delete(c.asked, id)
		return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the client has gone"}}, nil
	}
	if len(c.unanswered)+c.outgoing == 0 {
		return nil, io.EOF
	}
	return nil, nil
}

func (c *lineConn) Write(_ context.Context, msg jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	wanted := c.sending(msg)
	defer c.sent()
	if !wanted {
		return nil
	}
	return c.writeLine(line)
}

// sending notes a message to the client, and reports whether it is still wanted.
func (c *lineConn) sending(msg jsonrpc.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outgoing++
	switch msg := msg.(type) {
	case *jsonrpc.Request:
		if msg.IsCall() {
			c.asked[msg.ID] = true
		}
	case *jsonrpc.Response:
		wanted, tracked := c.unanswered[msg.ID]
		delete(c.unanswered, msg.ID)
		return wanted || !tracked
	}
	return true
}

func (c *lineConn) sent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outgoing--
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *lineConn) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}
