package sqlserver_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

// The packet types and tokens of [MS-TDS] that the driver needs to sign in and run a script.
const (
	packetBatch    = 1
	packetRPC      = 3
	packetReply    = 4
	packetLogin    = 16
	packetPrelogin = 18

	tokenColumns  = 0x81
	tokenError    = 0xAA
	tokenLoginAck = 0xAD
	tokenRow      = 0xD1
	tokenDone     = 0xFD
	typeNVarchar  = 0xE7
)

var le = binary.LittleEndian

// recorder is a TDS server that executes nothing: it notes what it is sent, and answers as it is told.
type recorder struct {
	address string
	// certificate, if any, encrypts the connection, with strict from its first byte.
	certificate *tls.Config
	strict      bool

	mu          sync.Mutex
	loginErrors []serverError
	answer      func(request) reply
	logins      []login
	requests    []request
}

type login struct{ user, password, application, database string }

type request struct {
	sql string
	// names and declarations are those of the parameters, in order.
	names        []string
	declarations string
	parameters   map[string]string
}

type reply struct {
	// Each of rows is a result of its own. "" is null.
	rows   [][]string
	errors []serverError
}

type serverError struct {
	number  uint32
	message string
}

func (r *recorder) start(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r.address = listener.Addr().String()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			running.Go(func() {
				r.serve(conn)
				_ = conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
}

// take returns the requests since the last call.
func (r *recorder) take() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.requests
	r.requests = nil
	return taken
}

func (r *recorder) serve(conn net.Conn) {
	if r.strict {
		conn = tls.Server(conn, r.certificate)
	}
	for {
		kind, message, err := readMessage(conn)
		if err != nil || writeMessage(conn, packetReply, r.respond(kind, message)) != nil {
			return
		}
		if kind == packetPrelogin && r.certificate != nil && !r.strict {
			wrapped := &handshakeConn{Conn: conn}
			secure := tls.Server(wrapped, r.certificate)
			if secure.Handshake() != nil {
				return
			}
			wrapped.done, conn = true, secure
		}
	}
}

func (r *recorder) respond(kind byte, message []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch kind {
	case packetPrelogin: // One option: encryption is on, or not supported.
		if r.certificate != nil {
			return []byte{1, 0, 6, 0, 1, 0xFF, 1}
		}
		return []byte{1, 0, 6, 0, 1, 0xFF, 2}
	case packetLogin:
		r.logins = append(r.logins, parseLogin(message))
		if r.loginErrors != nil {
			return reply{errors: r.loginErrors}.encode()
		}
		return append([]byte{tokenLoginAck, 10, 0, 1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0}, reply{}.encode()...)
	case packetBatch, packetRPC:
		next := parseRequest(kind, message[le.Uint32(message):])
		r.requests = append(r.requests, next)
		return r.answer(next).encode()
	}
	return appendDone(nil, 0x20) // It confirms a cancellation.
}

func readMessage(conn io.Reader) (kind byte, message []byte, err error) {
	for header := make([]byte, 8); header[1]&1 == 0; kind = header[0] {
		if _, err := io.ReadFull(conn, header); err != nil {
			return 0, nil, err
		}
		body := make([]byte, binary.BigEndian.Uint16(header[2:])-8)
		if _, err := io.ReadFull(conn, body); err != nil {
			return 0, nil, err
		}
		message = append(message, body...)
	}
	return kind, message, nil
}

func writeMessage(conn io.Writer, kind byte, message []byte) error {
	var packets []byte
	last := 0
	for body := range slices.Chunk(message, 4000) {
		last = len(packets)
		packets = append(binary.BigEndian.AppendUint16(append(packets, kind, 0), uint16(len(body)+8)), 0, 0, 0, 0)
		packets = append(packets, body...)
	}
	packets[last+1] = 1
	_, err := conn.Write(packets)
	return err
}

// handshakeConn carries a TLS handshake in prelogin packets, as TDS 7 does.
type handshakeConn struct {
	net.Conn
	unread bytes.Buffer
	done   bool
}

func (c *handshakeConn) Read(p []byte) (int, error) {
	if c.done {
		return c.Conn.Read(p)
	}
	if c.unread.Len() == 0 {
		_, message, err := readMessage(c.Conn)
		if err != nil {
			return 0, err
		}
		c.unread.Write(message)
	}
	return c.unread.Read(p)
}

func (c *handshakeConn) Write(p []byte) (int, error) {
	if c.done {
		return c.Conn.Write(p)
	}
	return len(p), writeMessage(c.Conn, packetPrelogin, p)
}

func parseLogin(message []byte) login {
	field := func(at int) []byte { return message[le.Uint16(message[at:]):][:2*le.Uint16(message[at+2:])] }
	password := field(44)
	for i, b := range password {
		password[i] = (b^0xA5)<<4 | (b^0xA5)>>4
	}
	return login{user: decode(field(40)), password: decode(password), application: decode(field(48)), database: decode(field(68))}
}

// parseRequest reads a batch, or a call of sp_executesql whose parameters are all nvarchar.
func parseRequest(kind byte, message []byte) request {
	if kind == packetBatch {
		return request{sql: decode(message)}
	}
	rest := bytes.NewBuffer(message[6:])
	var names, texts []string
	for rest.Len() > 0 {
		names = append(names, decode(rest.Next(2*int(rest.Next(1)[0]))))
		var text []byte
		if size := le.Uint16(rest.Next(9)[2:]); size != 0xFFFF {
			text = rest.Next(int(le.Uint16(rest.Next(2))))
		} else {
			rest.Next(8)
			for n := le.Uint32(rest.Next(4)); n > 0; n = le.Uint32(rest.Next(4)) {
				text = append(text, rest.Next(int(n))...)
			}
		}
		texts = append(texts, decode(text))
	}
	parsed := request{sql: texts[0], declarations: texts[1], names: names[2:], parameters: map[string]string{}}
	for i, name := range parsed.names {
		parsed.parameters[name] = texts[i+2]
	}
	return parsed
}

func (r reply) encode() (out []byte) {
	for _, row := range r.rows {
		out = le.AppendUint16(append(out, tokenColumns), uint16(len(row)))
		for range row { // A nullable nvarchar(4000) without a name.
			out = append(out, 0, 0, 0, 0, 1, 0, typeNVarchar, 0x40, 0x1F, 9, 4, 0xD0, 0, 0x34, 0)
		}
		out = append(out, tokenRow)
		for _, field := range row {
			if text := encode(field); field == "" {
				out = append(out, 0xFF, 0xFF)
			} else {
				out = append(le.AppendUint16(out, uint16(len(text))), text...)
			}
		}
		out = appendDone(out, 1)
	}
	var status byte
	for _, e := range r.errors {
		text := encode(e.message)
		body := le.AppendUint16(append(le.AppendUint32(nil, e.number), 1, 16), uint16(len(text)/2))
		body = append(append(body, text...), 0, 0, 1, 0, 0, 0)
		out, status = append(le.AppendUint16(append(out, tokenError), uint16(len(body))), body...), 2
	}
	return appendDone(out, status)
}

func appendDone(out []byte, status byte) []byte {
	return append(append(out, tokenDone, status), make([]byte, 11)...)
}

func encode(text string) (out []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		out = le.AppendUint16(out, unit)
	}
	return out
}

func decode(data []byte) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = le.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
