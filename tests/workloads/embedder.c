/* A Python whose interpreter is in libpython. */
int Py_BytesMain(int count, char **arguments);

int main(int count, char **arguments)
{
	return Py_BytesMain(count, arguments);
}
