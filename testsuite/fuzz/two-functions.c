// The source of seeds/unwind/two-functions, a small library with two kinds of stack frame:
//   cc -O1 -s -shared -nostdlib -fPIC -fno-ident
//      -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,--build-id=none
int g(int n);

int f(int n)
{
	char a[n];
	for (int i = 0; i < n; i++)
		a[i] = g(i);
	return a[g(n)];
}

int h(int n)
{
	return f(n) + g(n) * g(1);
}
