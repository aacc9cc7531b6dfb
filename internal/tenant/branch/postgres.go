package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"drawbridge/internal/backend"
)

// A command never speaks to PostgreSQL before it is signed in. The sign-in is made here, as
// the branch's role, so that no password or rule of the server can open another database.

// sessions holds what is needed to cancel a query, by the secret that its client was given.
var sessions sync.Map

type sessionKey struct {
	process uint32
	secret  string
}

func (b *Branch) servePostgres(ctx context.Context, conn net.Conn) {
	client := pgproto3.NewBackend(conn, conn)
	client.SetMaxBodyLen(10_000)
	server, err := b.signIn(ctx, conn, client)
	if err != nil {
		refusal, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			refusal = &pgconn.PgError{Code: "08006", Message: refusalOf(err).Message}
		}
		client.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: refusal.Code, Message: refusal.Message})
		_ = client.Flush() // the client has gone
		return
	} else if server == nil {
		return
	}
	defer server.Conn.Close()
	defer context.AfterFunc(ctx, func() { server.Conn.Close() })()
	// A client of protocol 3.0 takes four bytes.
	secret := server.SecretKey[:min(4, len(server.SecretKey))]
	key := sessionKey{server.PID, string(secret)}
	sessions.Store(key, server)
	defer sessions.Delete(key)

	client.Send(&pgproto3.AuthenticationOk{})
	for name, value := range server.ParameterStatuses {
		client.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	client.Send(&pgproto3.BackendKeyData{ProcessID: server.PID, SecretKey: secret})
	client.Send(&pgproto3.ReadyForQuery{TxStatus: server.TxStatus})
	if client.Flush() != nil {
		return
	}
	go func() {
		defer server.Conn.Close()
		_, _ = io.Copy(server.Conn, conn) // either side may hang up
	}()
	_, _ = io.Copy(conn, server.Conn)
}

// signIn returns no connection for a request to cancel a query.
func (b *Branch) signIn(ctx context.Context, conn net.Conn, client *pgproto3.Backend) (*pgconn.HijackedConn, error) {
	for {
		message, err := client.ReceiveStartupMessage()
		if err != nil {
			return nil, err
		}
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			settings := maps.Clone(m.Parameters)
			if err := b.checkClient(client, m); err != nil {
				return nil, err
			}
			return b.connect(ctx, settings)
		case *pgproto3.CancelRequest:
			return nil, cancel(ctx, m)
		}
		if _, err := io.WriteString(conn, "N"); err != nil { // to a request for encryption
			return nil, err
		}
	}
}

func (b *Branch) checkClient(client *pgproto3.Backend, start *pgproto3.StartupMessage) error {
	if database := cmp.Or(start.Parameters["database"], start.Parameters["user"]); database != backend.BranchDatabase {
		return &pgconn.PgError{
			Code: "3D000",
			Message: fmt.Sprintf("this view reaches only the database %q, and not %.64q",
				backend.BranchDatabase, database),
		}
	}
	if start.ProtocolVersion != pgproto3.ProtocolVersion30 {
		client.Send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30})
	}
	client.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(client.Flush(), client.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return err
	}
	answer, err := client.Receive()
	if password, ok := answer.(*pgproto3.PasswordMessage); err == nil && (!ok || !b.isPass(password.Password)) {
		return &pgconn.PgError{Code: "28P01", Message: "wrong password; use the DATABASE_URL that the view's .env.local has"}
	}
	return err
}

// connect passes on the client's settings, such as its search path.
func (b *Branch) connect(ctx context.Context, settings map[string]string) (*pgconn.HijackedConn, error) {
	way, err := b.wayTo(ctx, "postgres")
	if err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(way.Connection)
	if err != nil || way.Connection == "" { // the error may quote the password
		return nil, errors.New("the hub's connection string is not a URL")
	}
	for _, name := range []string{"user", "database", "replication"} {
		delete(settings, name)
	}
	config.RuntimeParams = settings
	server, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := server.SyncConn(ctx); err != nil {
		return nil, errors.Join(err, server.Close(ctx))
	}
	return server.Hijack()
}

func cancel(ctx context.Context, request *pgproto3.CancelRequest) error {
	found, ok := sessions.Load(sessionKey{request.ProcessID, string(request.SecretKey)})
	if !ok {
		return nil
	}
	server := found.(*pgconn.HijackedConn)
	address := server.Conn.RemoteAddr()
	conn, err := new(net.Dialer).DialContext(ctx, address.Network(), address.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	message, err := (&pgproto3.CancelRequest{ProcessID: server.PID, SecretKey: server.SecretKey}).Encode(nil)
	if err == nil {
		_, err = conn.Write(message)
	}
	return err
}
