#include "base/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"

union one_descriptor {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static int wait_for(int channel, short events, u64 deadline)
{
	struct pollfd ready = { .fd = channel, .events = events };

	return poll(&ready, 1, milliseconds_until(deadline)) ? 0 : -ETIMEDOUT;
}

static void advance(struct msghdr *message, size_t done)
{
	for (size_t i = 0; i < message->msg_iovlen; i++) {
		struct iovec *part = &message->msg_iov[i];
		size_t step = MIN(done, part->iov_len);

		if (step)
			part->iov_base = (char *)part->iov_base + step;
		part->iov_len -= step;
		done -= step;
	}
	message->msg_control = NULL;
	message->msg_controllen = 0;
}

int channel_send(int channel, const void *bytes, size_t size, int fd, u64 deadline)
{
	u32 length = size;
	struct iovec parts[] = { { &length, sizeof(length) }, { (void *)bytes, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
	union one_descriptor control = { .bytes = { 0 } };

	if (size > CHANNEL_MAX_MESSAGE)
		return -EMSGSIZE;
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	while (parts[0].iov_len || parts[1].iov_len) {
		ssize_t sent = sendmsg(channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent > 0)
			advance(&message, sent);
		else if (errno != EAGAIN)
			return -EPIPE;
		else if (wait_for(channel, POLLOUT, deadline))
			return -ETIMEDOUT;
	}
	return 0;
}

static int receive_exactly(int channel, void *bytes, size_t size, int *fd, u64 deadline)
{
	struct iovec part = { bytes, size };

	while (part.iov_len) {
		struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
		union one_descriptor control;

		/* With no room for them, the kernel closes any further descriptors. */
		if (fd && *fd < 0) {
			message.msg_control = &control;
			message.msg_controllen = CMSG_LEN(sizeof(*fd));
		}

		ssize_t got = recvmsg(channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

		if (got > 0) {
			if (fd && message.msg_controllen)
				memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
			advance(&message, got);
		} else if (!got || errno != EAGAIN) {
			return -EPIPE;
		} else if (wait_for(channel, POLLIN, deadline)) {
			return -ETIMEDOUT;
		}
	}
	return 0;
}

int channel_receive(int channel, byte_array *message, int *fd, u64 deadline)
{
	auto_close int received = -1;
	u32 length = 0;
	int status = receive_exactly(channel, &length, sizeof(length), &received, deadline);

	if (status)
		return status;
	if (length > CHANNEL_MAX_MESSAGE)
		return -EMSGSIZE;
	message->count = 0;
	status = receive_exactly(channel, array_extend(message, length), length, NULL, deadline);
	if (!status && fd)
		*fd = take_fd(&received);
	return status;
}
